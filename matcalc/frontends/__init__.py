"""The command, the prompt and the web page. They hold no mathematics and use only the public interface."""
