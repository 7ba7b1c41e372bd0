"""What is in my table?"""
