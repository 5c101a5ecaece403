"""Code blue from alarms and labs: tokens, SuperAlarms and their decaying weights."""
