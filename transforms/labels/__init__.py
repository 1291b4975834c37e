"""Labels, and how they follow the pixels."""
