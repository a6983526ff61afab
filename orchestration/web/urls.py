from django.contrib.auth.views import LogoutView
from django.urls import path

from . import accounts, briefs, cycles, diffs, pages, projects, queue, reading, records, runs

urlpatterns = [
    path("", queue.queue, name="queue"),
    path("decide/", queue.decide, name="decide"),
    path("decided/", queue.decided, name="decided"),
    path("requests/<int:number>/", queue.show, name="request"),
    path("cycles/", cycles.index, name="cycles"),
    path("cycles/new/", briefs.new, name="new_cycle"),
    path("projects/new/", projects.add, name="add_project"),
    path("projects/<slug:slug>/", projects.show, name="project"),
    path("projects/<slug:slug>/conventions/", projects.conventions, name="conventions"),
    path("projects/<slug:slug>/lines/", diffs.lines, name="lines"),
    path("projects/<slug:slug>/cycles/<key>/", cycles.show, name="cycle"),
    path("projects/<slug:slug>/cycles/<key>/edit/", briefs.edit, name="edit_brief"),
    path("projects/<slug:slug>/cycles/<key>/<slug:tab>/", cycles.show, name="cycle_tab"),
    path("records/", records.index, name="records"),
    path("projects/<slug:slug>/record-index/", records.progress, name="record_progress"),
    path("projects/<slug:slug>/records/<key>/", records.show, name="recorded"),
    path("projects/<slug:slug>/records/<key>/<slug:tab>/", records.show, name="recorded_tab"),
    path("projects/<slug:slug>/records/<key>/files/<path:name>", records.show, {"tab": "files"}, name="record"),
    path("runs/<int:number>/", runs.show, name="run"),
    path("runs/<int:number>/more/", runs.more, name="run_more"),
    path("runs/<int:number>/log.txt", runs.whole, name="run_log"),
    path("demo/", projects.start_demo, name="demo"),
    path("mail/", reading.mail, name="mail"),
    path("manual/", reading.manual, name="manual"),
    path("manual/<name>", reading.manual, name="manual_page"),
    path("settings/", accounts.settings_page, name="settings"),
    path("setup/<code>/", accounts.setup, name="setup"),
    path("login/", accounts.SignIn.as_view(), name="login"),
    path("logout/", LogoutView.as_view(), name="logout"),
    path("live/", pages.live, name="live"),
    path("healthz", pages.healthz, name="healthz"),
]
