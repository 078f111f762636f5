"""Does with the credentials in a history what the workspace's `secrets` setting says."""

from collections import Counter

from sinan.text import credentials

_LONGEST_LABEL = 1000


class Screen:
    def __init__(self, setting: str) -> None:
        self._setting = setting
        self._count = 0
        self._kinds = Counter[str]()

    def text(self, text: str) -> str | None:
        """What to store of it, if anything."""
        if not (kinds := credentials.kinds_in(text)):
            return text
        self._count += 1
        self._kinds.update(kinds)
        if self._setting == "refuse":
            return None
        return credentials.redact(text) if self._setting == "redact" else text

    def label(self, text: str) -> str:
        """For a title or a name, which is redacted where a text would be refused."""
        kept = self.text(text)
        return (credentials.redact(text) if kept is None else kept)[:_LONGEST_LABEL]

    def notes(self) -> list[str]:
        if not self._count:
            return []
        found = f"secret: {self._count} text(s) hold a credential ({', '.join(self._kinds)})"
        return [
            {
                "warn": f"{found}, which their readers will see. Revoke any that is live. "
                f"--redact stores {credentials.REDACTED} in its place, in what is new.",
                "redact": f"{found}, which was stored as {credentials.REDACTED}.",
                "refuse": f"{found}, which this workspace refuses. They were left out: "
                "--redact imports the rest of each.",
            }[self._setting]
        ]
