"""The same work on other stream processors. Each is a program that runs until killed."""
