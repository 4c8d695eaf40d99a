"""How much one HTTP request may hold."""

MAX_BODY_BYTES = 16 * 1024**2
MAX_RECORDS = {
    "predict": 10_000,
    "assess": 10_000,
    "feedback": 10_000,
    "explain": 100,
    "match": 1_000,
    "suggest": 1_000,
}
