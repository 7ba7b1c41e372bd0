"""Does my model hold?"""
