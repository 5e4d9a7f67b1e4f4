"""What a teacher can download from Moodle, in any language and release."""
