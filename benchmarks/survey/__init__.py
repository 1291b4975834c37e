"""The sweep: every transform and command, in many forms, beside its peers."""
