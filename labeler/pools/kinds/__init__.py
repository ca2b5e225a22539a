"""The kinds of item. Each is a folder, named in `catalog`, that implements `base.Kind`.

`folders` and `embedded` find the files of those kinds whose items are files.
"""
