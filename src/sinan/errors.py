"""Every error that Sinan raises on purpose. The message names the cause and is safe to show.

SinanError
├── SetupError        settings or a store that Sinan cannot start with
├── Unauthenticated   no valid key
├── Forbidden         this key may not do that
├── NotFound          missing, or hidden from the caller
├── Conflict          clashes with what is stored
├── Changed           changed since the caller saw it (If-Match)
├── Gone              a cursor whose events are no longer kept
├── TooMany           past a limit of rate or of open requests
├── TooSlow           a body that did not arrive in time
├── Abandoned         its client left before its work began
├── Invalid           bad input
│   ├── NotJson
│   ├── TooLarge
│   ├── TooManyObservers
│   └── UnsupportedFile
├── NotServed         needs something that this server does not have
└── Unavailable       try again later
    └── Overloaded    the server has as much work as it takes
"""


class SinanError(Exception):
    pass


class SetupError(SinanError):
    pass


class Unauthenticated(SinanError):
    pass


class Forbidden(SinanError):
    pass


class NotFound(SinanError):
    pass


class Conflict(SinanError):
    pass


class Changed(SinanError):
    pass


class Gone(SinanError):
    pass


class TooMany(SinanError):
    def __init__(self, message: str, seconds: float = 1, *, limit: str = "") -> None:
        super().__init__(message)
        #: How long to wait.
        self.seconds = seconds
        #: The setting under `limits` that was passed.
        self.limit = limit


class TooSlow(SinanError):
    limit = "body_seconds"


class Abandoned(SinanError):
    def __init__(self) -> None:
        super().__init__("The client has closed the connection.")


class Invalid(SinanError):
    pass


class NotJson(Invalid):
    pass


class TooLarge(Invalid):
    pass


class TooManyObservers(Invalid):
    pass


class UnsupportedFile(Invalid):
    pass


class NotServed(SinanError):
    pass


class Unavailable(SinanError):
    pass


class Overloaded(Unavailable):
    def __init__(self, message: str, *, limit: str) -> None:
        super().__init__(message)
        self.limit = limit
