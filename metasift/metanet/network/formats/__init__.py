"""Networks to and from the text of BIF, XMLBIF and Hugin files."""
