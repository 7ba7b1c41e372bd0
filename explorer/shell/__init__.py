"""What stands between a page and the service: whose tab this is, what it saves, and how it comes back."""
