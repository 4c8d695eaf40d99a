"""The site-risk kind: which site needs a visit, and which accidents it resembles."""
