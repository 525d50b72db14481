"""python -m sketchbridge"""

from .cli import main

main()
