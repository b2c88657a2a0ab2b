"""The one pipeline that the library, the command line, HTTP and Kafka all drive."""
