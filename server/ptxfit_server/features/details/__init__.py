"""The kernel panel: all that is known of one kernel, as a page for our own clients or as text."""
