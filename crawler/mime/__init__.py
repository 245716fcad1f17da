"""What a response's headers say about its body: the media type, the character encoding and the file name."""
