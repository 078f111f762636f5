"""How a call to Honcho can fail. A message is one plain line, and never quotes Honcho's answer,
which may repeat the text that it was sent."""


class HonchoError(Exception):
    pass


class Unusable(HonchoError):
    """The request did nothing, and no other would: an outage, a wrong URL or a wrong key."""


class Missing(Unusable):
    """A 404. Only some calls can take that as an answer."""


class Refused(HonchoError):
    """The request did nothing, because of what it held."""


class Unanswered(HonchoError):
    """The request may have taken effect, and may do so yet."""


class Crashed(HonchoError):
    """Honcho's own 500: the request is over, but may have taken effect."""


class Unsupported(HonchoError):
    """The request was not sent, because this server does not declare all that it needs."""
