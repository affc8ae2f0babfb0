"""What differs between operating systems: processes, streams, locks and signals."""
