"""What generates the schemas, the reference pages and the dashboards."""
