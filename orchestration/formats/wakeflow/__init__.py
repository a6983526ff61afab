"""The files of Wakeflow 0.9.x: task packages, result envelopes, transport and the state root."""
