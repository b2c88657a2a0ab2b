"""The online model of where visitors go next: context tables, their blend, and relevance."""
