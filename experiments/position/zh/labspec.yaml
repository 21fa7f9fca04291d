# The basic design in Chinese.
language: zh
