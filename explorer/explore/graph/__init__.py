"""What is behind it?"""
