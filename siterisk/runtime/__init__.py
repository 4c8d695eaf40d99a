"""How siterisk computes, on one machine or many."""
