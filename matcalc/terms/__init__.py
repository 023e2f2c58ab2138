"""The one immutable term type that every stage works on."""
