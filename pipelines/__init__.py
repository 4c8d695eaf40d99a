"""The command line, the DVC stages, the gate, the retraining worker and the bento build."""
