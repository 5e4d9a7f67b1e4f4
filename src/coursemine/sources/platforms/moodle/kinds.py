"""Moodle's modules in the teacher's words, and what a log can tell of each."""

_RENAMED = {"resource": "file", "url": "link", "assign": "assignment"}
_LOG_TELLS = {
    "quiz": ["viewed", "attempted", "submitted"],
    "assignment": ["viewed", "submitted"],
    "forum": ["viewed", "posted"],
    # These stand on the course page, so nobody opens them.
    "label": [],
    "subsection": [],
}
_PLAIN = ("book", "choice", "feedback", "folder", "glossary", "lesson", "page", "wiki", "workshop")
# The English titles, where a file has no other sign of the kind.
_TITLED = {kind: kind for kind in (*_PLAIN, "quiz", "assignment", "forum", "file", "label")} | {
    "url": "link",
    "text and media area": "label",
    "database": "data",
    "external tool": "lti",
    "h5p": "h5pactivity",
    "scorm package": "scorm",
}


def kind_of(module: str | None) -> str:
    """For a module's own name, such as `resource`."""
    return _RENAMED.get(module or "", module or "activity")


def kind_titled(title: str) -> str | None:
    return _TITLED.get(title.casefold())


def log_tells(kind: str) -> list[str]:
    return _LOG_TELLS.get(kind, ["viewed"])
