"""What pages are built from. Those with a browser's half have it in assets/."""
