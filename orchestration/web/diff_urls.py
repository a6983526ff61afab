from django.urls import path

from . import diffs

urlpatterns = [path("projects/<slug:slug>/lines/", diffs.lines, name="lines")]
