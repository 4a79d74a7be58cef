"""Kafka as a company runs it: SASL over TLS, and an application that may not create topics."""

import secrets

from confluent_kafka.admin import (
    AclBinding,
    AclBindingFilter,
    AclOperation,
    AclPermissionType,
    ResourcePatternType,
    ResourceType,
)

from tests.servers.kafka import Kafka
from tests.servers.process import PATIENCE, wait_until
from tests.servers.tls import make_certificates

LOGIN_MODULE = "org.apache.kafka.common.security.plain.PlainLoginModule required"
APP_RIGHTS = [
    (ResourceType.TOPIC, AclOperation.READ),
    (ResourceType.TOPIC, AclOperation.WRITE),
    (ResourceType.TOPIC, AclOperation.DESCRIBE),
    (ResourceType.GROUP, AclOperation.READ),
    (ResourceType.GROUP, AclOperation.DESCRIBE),
]


class SecureKafka(Kafka):
    """Knows the users "admin", whom the helper methods act as, and "app". Its certificate is signed by `ca`."""

    protocol = "SASL_SSL"

    def __init__(self, **options):
        super().__init__(**options)
        self.passwords = {user: secrets.token_hex(12) for user in ("admin", "app")}

    @property
    def admin_settings(self):
        return self._settings_of("admin")

    @property
    def app_settings(self):
        """librdkafka settings for a client that may read, write and describe topics and join groups, and no more."""
        return self._settings_of("app")

    def __enter__(self):
        super().__enter__()
        try:
            self._grant_app_rights()
        except BaseException:
            self.__exit__()
            raise
        return self

    def prepare(self):
        self.ca, certificate, key = make_certificates(self.folder)
        (self.folder / "keystore.pem").write_text(key.read_text() + certificate.read_text())
        super().prepare()

    def properties(self):
        users = " ".join(f'user_{user}="{password}"' for user, password in self.passwords.items())
        security = {
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": self.folder / "keystore.pem",
            "sasl.enabled.mechanisms": "PLAIN",
            "sasl.mechanism.inter.broker.protocol": "PLAIN",
            "listener.name.client.plain.sasl.jaas.config": f"{self._admin_login()} {users};",
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": "User:admin;User:ANONYMOUS",  # the broker is anonymous on its controller's listener
        }
        return super().properties() | self._trust() | security

    def console_properties(self):
        login = {"sasl.mechanism": "PLAIN", "sasl.jaas.config": f"{self._admin_login()};"}
        return super().console_properties() | self._trust() | login

    def _trust(self):
        return {"ssl.truststore.type": "PEM", "ssl.truststore.location": self.ca}

    def _admin_login(self):
        return f'{LOGIN_MODULE} username="admin" password="{self.passwords["admin"]}"'

    def _settings_of(self, user):
        return {
            "bootstrap.servers": self.address,
            "security.protocol": self.protocol,
            "ssl.ca.location": str(self.ca),
            "sasl.mechanism": "PLAIN",
            "sasl.username": user,
            "sasl.password": self.passwords[user],
        }

    def _grant_app_rights(self):
        def rule(kind, resource, operation):
            return kind(resource, "*", ResourcePatternType.LITERAL, "User:app", "*", operation, AclPermissionType.ALLOW)

        admin = self.admin()
        for creation in admin.create_acls([rule(AclBinding, *right) for right in APP_RIGHTS]).values():
            creation.result(PATIENCE)
        granted = rule(AclBindingFilter, ResourceType.ANY, AclOperation.ANY)
        wait_until(lambda: len(admin.describe_acls(granted).result(PATIENCE)) == len(APP_RIGHTS), "the access rules")
