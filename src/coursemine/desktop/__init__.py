"""The web application as a desktop application, started from an icon with no terminal."""
