"""Teaching material: the lessons and questions of the explorer's course, and the practice files."""
