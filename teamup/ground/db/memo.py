from typing import Any


class RemembersLocks:
    """For a database backend: rows that this transaction has locked, so that they are not read again.

    Any rollback may have let a lock go or undone a change, so it forgets them all.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.locked_rows: dict[Any, Any] = {}

    def commit(self) -> None:
        self.locked_rows.clear()
        super().commit()  # type: ignore[misc]

    def rollback(self) -> None:
        self.locked_rows.clear()
        super().rollback()  # type: ignore[misc]

    def savepoint_rollback(self, sid: str) -> None:
        self.locked_rows.clear()
        super().savepoint_rollback(sid)  # type: ignore[misc]

    def close(self) -> None:
        self.locked_rows.clear()
        super().close()  # type: ignore[misc]
