"""Every use of Faust's and aiokafka's private parts. Both are pinned, and tested against this."""
