"""The search's compiled inner loops. They see only arrays, and the modules above give them meaning."""
