"""The severity-graph kind: severity in the light of accidents on similar projects."""
