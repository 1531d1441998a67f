"""Questions about an analysed kernel: its peak, its figures by line, its sweep and its curves."""
