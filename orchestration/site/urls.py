from django.urls import include, path

from orchestration.api.routes import api

urlpatterns = [path("api/v1/", api.urls), path("", include("orchestration.web.urls"))]

handler400 = "orchestration.web.errors.bad_request"
handler404 = "orchestration.web.errors.not_found"
handler500 = "orchestration.web.errors.crashed"
