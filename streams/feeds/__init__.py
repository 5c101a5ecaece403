"""HL7 v2 and FHIR, as hospitals send them, turned into events."""
