"""What people read: the page, charts, terminal tables and the dataset export."""
