"""The words that passwords are spoken of with. A space in a label also stands for `_` or `-`."""

from enum import Enum, auto

from orgmem.guard.passage import vocabulary


class Says(Enum):
    PASSWORD = auto()
    PERHAPS = auto()  # has other meanings: "tests pass", "the secret to speed"
    LOGIN = auto()  # a password may follow, after a user's name


_IN_ENGLISH = "password passwords pasword passowrd pass+word passwd passphrase pass+phrase passcode"
ENGLISH = vocabulary(_IN_ENGLISH)
_LABELS = {
    Says.PASSWORD: f"""{_IN_ENGLISH}
        requirepass passwort kennwort wachtwoord contraseña contrasena
        mot+de+passe palavra+passe senha hasło haslo heslo jelszó salasana lösenord
        passord adgangskode şifre şifresi sifre parola parolă mật+khẩu kata+sandi пароль
        пароля κωδικός 密码 密碼 口令 パスワード 비밀번호 암호 كلمة+المرور كلمة+السر סיסמה पासवर्ड
        รหัสผ่าน""",
    Says.PERHAPS: """
        pass pw pwd p/w psk wifi+key wpa+key network+key mdp clave secret secret+key
        apikey api+key access+key auth+token access+token api+token bearer
        authorization:+basic authorization:+token""",
    Says.LOGIN: """
        login logins log+in logs+in log+into logon sign+in signin creds credential
        credentials user username wifi wi+fi admin administrator auth ssid root unlock
        decrypt usuario identifiants zugangsdaten логин""",
}
LABELS = {label: says for says, labels in _LABELS.items() for label in vocabulary(labels)}

LINKS = vocabulary(
    "is was are to be remains value as with use try "
    "es est ist lautet é è är er jest je это là adalah"
)
OWNERS = vocabulary("for of to on at in between de del du für para do da от для")
FILLERS = vocabulary("now still just simply currently set changed reset updated been has s")

# `password_manager: Keeper` says something about passwords, and gives none.
ABOUT = tuple(
    vocabulary(
        """manager polic hash length min max rotat expir rule requirement file path location vault
        stor var env field column name owner algo link url page flow ticket item entry id hint scan
        header format prefix less protect complex histor ref arn"""
    )
)

STORES = vocabulary(
    "vault bitwarden lastpass keepass keeper dashlane okta doppler keychain sso kms manager"
)

# A value with one of these in it describes a password, or says where it is kept.
PROSE = STORES | vocabulary(
    """something anything nothing
    a an the in on at by to of for from with without via per as and or not no nor but if so is
    are be it its this that these those same see ask check contact use get keep kept held sent
    known unknown set unset none null nil true false yes empty blank n na never always only all
    any each every your my our their his her what whatever where who which under inside behind
    here there too very long short weak strong wrong incorrect invalid valid safe secure
    insecure private public secret confidential mandatory optional unique random different new
    old default fine ok okay good bad case down broken gone lost due stale out up off over must
    should can will string str text varchar int bool boolean number required manual automatic
    obsolete necessary hidden written forgotten stolen chosen given personal temporary
    sensitive important missing pending present absent lives sits changes rotates expires comes
    en el la le les dans im bei der die das em na nel nella ver voir siehe di bij w v"""
)
