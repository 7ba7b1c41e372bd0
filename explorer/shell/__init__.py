"""What surrounds a page: its workspace, settings, links and jobs, whose tab it is, and how it is saved and restored."""
