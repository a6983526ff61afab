from django.urls import path

from . import diff_files, diff_notes

urlpatterns = [
    path("projects/<slug:slug>/lines/", diff_files.lines, name="lines"),
    path("projects/<slug:slug>/line-counts/", diff_files.counts, name="line_counts"),
    path("projects/<slug:slug>/rendered/", diff_files.rendered, name="rendered"),
    path("projects/<slug:slug>/pictures/<blob>", diff_files.picture, name="picture"),
    path("projects/<slug:slug>/patch/", diff_files.patch, name="patch"),
    path("projects/<slug:slug>/cycles/<key>/diff/notes/", diff_notes.note, name="diff_notes"),
]
