"""Terms and derivations as a textbook sets them. `render` is the way in."""
