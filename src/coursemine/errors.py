"""Every error that a user can cause. Each message says what is wrong and what to do."""

INTERRUPTED = 130  # the exit code after Ctrl-C, as shells report it


class CoursemineError(Exception):
    """The base of all our errors. Interfaces show these without a traceback."""

    def _render_traceback_(self) -> list[str]:
        """What a notebook shows."""
        return [f"{type(self).__name__}: {self}"]


class InputError(CoursemineError):
    """A file or other source cannot be read, or is ambiguous."""

    def __init__(self, problem: str, *, file: str | None = None, row: int | None = None) -> None:
        self.problem, self.file, self.row = problem, file, row
        place = ", ".join(part for part in (file, row and f"row {row}") if part)
        super().__init__(f"{place}: {problem}" if place else problem)


class ContradictionError(InputError):
    """Files seem to be of another course than the one that they would join."""


class SettingError(CoursemineError, ValueError):
    """An option, a name or an item is not valid for this data."""


class UnaskedError(SettingError):
    """A choice is still to be made. A page waits for it, and does not call that a mistake."""


class LimitError(CoursemineError):
    """The work would pass a stated limit."""


class WarehouseError(CoursemineError):
    """The warehouse or its key cannot be read or written."""
