from django.contrib.admin import apps


class OperatorAdminConfig(apps.AdminConfig):
    default_site = "teamup.ground.admin.site.OperatorSite"
