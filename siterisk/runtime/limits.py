"""How much the service takes, and from whom."""

MAX_BODY_BYTES = 16 * 1024**2
MAX_LABELS = 10_000  # in one request; each operation has a limit of its own
MAX_UPLOAD_BYTES = 100 * 1024**2
MAX_UPLOAD_ROWS = 100_000  # that one request answers for
MAX_WAITING = 64  # requests for one route of one model
ROLES = ("client", "expert", "admin")  # each may do all that those before it may
