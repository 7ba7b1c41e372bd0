"""From a study as it was run to rows that are independent and count alike, and back."""
