//! Each wire format, through the daemon.
