"""The fall-risk kind: how likely and how severe a fall is in a scenario."""
