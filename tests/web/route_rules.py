"""Who may use each route. A route that is missing here fails the route-map test."""

ANYONE = """
GET /static/<path:filename>
GET /plotly.js
GET /kinds/<kind>/<file>
GET /healthz
GET /api/v1/openapi.json
GET,POST /sign-in
GET,POST /link/<secret>
POST /sign-out
GET /sign-on
GET /sign-on/callback
GET,POST /sign-on/account
"""

SIGNED_IN = """
GET /
GET /account
POST /account/password
POST /account/tokens
GET /api/v1/me
GET /api/v1/projects
"""

EVERY_MEMBER = """
GET /projects/<name>/media/<key>/<part>
GET /api/v1/projects/<name>
GET /api/v1/projects/<name>/pictures/<key>
GET /api/v1/projects/<name>/media/<key>/<part>
GET /api/v1/projects/<name>/guidelines
"""

ANNOTATORS_AND_MANAGERS = """
GET,POST /projects/<name>/label
POST /api/v1/projects/<name>/queries
POST /api/v1/projects/<name>/answers
GET /api/v1/projects/<name>/replies
"""

OWNER_AND_MANAGERS = """
POST /account/tokens/<int:token_id>/revoke
GET,POST /api/v1/users/<user>/tokens
DELETE /api/v1/tokens/<int:id>
"""

OWNER_ALONE = """
PUT,PATCH /api/v1/queries/<int:id>/answer
POST /api/v1/queries/<int:id>/skip
POST /api/v1/queries/<int:id>/undo
"""

VIEWERS_AND_MANAGERS = """
GET /projects/<name>/batches
GET /projects/<name>/batches/<batch>
GET /api/v1/projects/<name>/batches
GET /api/v1/projects/<name>/batches/<batch>
GET /api/v1/projects/<name>/exports/changes
GET /api/v1/projects/<name>/checkpoints
GET /api/v1/projects/<name>/boundary
GET /api/v1/projects/<name>/estimate
GET /api/v1/projects/<name>/exports/answers
GET /api/v1/projects/<name>/exports/convergence
GET /api/v1/projects/<name>/exports/decided
GET /api/v1/projects/<name>/exports/prisma
GET /api/v1/projects/<name>/exports/diagrams
GET /api/v1/projects/<name>/exports/graph
GET /api/v1/projects/<name>/exports/label-studio
GET /api/v1/projects/<name>/exports/label-studio-interface
GET /api/v1/projects/<name>/exports/guarantee
GET /api/v1/projects/<name>/exports/labels
GET /api/v1/projects/<name>/exports/model
GET /api/v1/projects/<name>/exports/report
GET /api/v1/projects/<name>/exports/shares
GET /api/v1/projects/<name>/exports/tag-columns
GET /api/v1/projects/<name>/exports/differences
GET /api/v1/projects/<name>/progress
GET /api/v1/projects/<name>/shares
GET /projects/<name>/shares
GET /api/v1/projects/<name>/sources
GET /projects/<name>/sources
GET /projects/<name>
GET /projects/<name>/boundary
GET /projects/<name>/boundary/items/<int:row>
GET /projects/<name>/boundary/pairs
GET /projects/<name>/changes
GET /projects/<name>/data/export
GET /projects/<name>/data/export/progress
GET /projects/<name>/data/model
GET /projects/<name>/report
GET /api/v1/projects/<name>/questions
GET /projects/<name>/versions
GET /projects/<name>/versions/<version>
GET /projects/<name>/versions/<version>/export
GET /projects/<name>/versions/<version>/report
GET /api/v1/projects/<name>/versions
GET /api/v1/projects/<name>/versions/<version>
GET /api/v1/projects/<name>/versions/<version>/export
"""

ANY_MANAGER = """
GET,POST /api/v1/invitations
DELETE /api/v1/invitations/<int:id>
POST /api/v1/previews
POST /api/v1/uploads
GET /trail
"""

SITE_MANAGERS = """
POST /api/v1/projects
GET /api/v1/trail
GET,POST /api/v1/users
PATCH /api/v1/users/<user>
POST /api/v1/users/<user>/sign-in-links
POST /invitations
POST /invitations/<int:token_id>/withdraw
GET /metrics
GET,POST /new
GET,POST /new/preview
GET /people
GET /people/<user>
POST /people/<user>/access
POST /people/<user>/active
POST /people/<user>/link
POST /people/<user>/tokens
POST /people/<user>/tokens/<int:token_id>/revoke
GET /projects/<name>/import/again
GET,POST /projects/<name>/copy
POST /api/v1/projects/<name>/copies
"""

# Of the project, or of the site.
MANAGERS = """
POST /projects/<name>/batches/<batch>/close
POST /projects/<name>/batches/<batch>/seal
POST /projects/<name>/batches/<batch>/discard
POST /api/v1/projects/<name>/sent-items
POST /api/v1/projects/<name>/batches/<batch>/close
POST /api/v1/projects/<name>/batches/<batch>/seal
DELETE /api/v1/projects/<name>/batches/<batch>
DELETE /api/v1/projects/<name>
GET,POST /projects/<name>/questions
POST /api/v1/projects/<name>/questions
PATCH,DELETE /api/v1/projects/<name>/questions/<question>
POST /api/v1/projects/<name>/questions/<question>/restore
POST,PATCH /api/v1/projects/<name>/classes
POST /api/v1/projects/<name>/classes/split
POST /api/v1/projects/<name>/classes/merge
POST /api/v1/projects/<name>/classes/from-none
GET /api/v1/projects/<name>/classes/changes
POST /api/v1/projects/<name>/classes/changes/<int:id>/undo
GET /api/v1/projects/<name>/imports
POST /api/v1/projects/<name>/imports/<int:id>/undo
POST /api/v1/projects/<name>/items/remove
POST /api/v1/projects/<name>/items/restore
POST /projects/<name>/data/imports/<int:id>/undo
GET,POST /projects/<name>/settings/classes
POST /api/v1/projects/<name>/features
POST /api/v1/projects/<name>/columns
POST /api/v1/projects/<name>/gold
POST /api/v1/projects/<name>/predictions
GET,POST,DELETE /api/v1/projects/<name>/suggestions
POST /api/v1/projects/<name>/gold/retire
POST /api/v1/projects/<name>/imported-answers
GET /api/v1/projects/<name>/inferred
GET /api/v1/projects/<name>/item
POST,GET /api/v1/projects/<name>/items
GET /api/v1/projects/<name>/jobs
GET /api/v1/projects/<name>/jobs/<int:id>
GET /api/v1/projects/<name>/jobs/<int:id>/predictions
POST /api/v1/projects/<name>/labels
GET /api/v1/projects/<name>/members
PUT,DELETE /api/v1/projects/<name>/members/<user>
GET /api/v1/projects/<name>/pool
GET /api/v1/projects/<name>/quality
POST /api/v1/projects/<name>/sources/mistakes
POST /projects/<name>/sources/mistakes
GET /api/v1/projects/<name>/review
POST /api/v1/projects/<name>/rulings
POST /api/v1/projects/<name>/settle
GET,PUT,DELETE /api/v1/projects/<name>/set-aside/<user>
PUT,DELETE /api/v1/projects/<name>/vouch
GET,PATCH /api/v1/projects/<name>/settings
POST /api/v1/projects/<name>/skipped/put-back
POST /api/v1/projects/<name>/requests
PUT /api/v1/projects/<name>/status
POST /api/v1/projects/<name>/studies/plan
POST /api/v1/projects/<name>/studies/select-kernel
POST /api/v1/projects/<name>/studies/select-model
GET /api/v1/projects/<name>/trail
POST /api/v1/projects/<name>/truth
POST /projects/<name>/budget
POST /projects/<name>/remedy
GET /projects/<name>/data
POST /projects/<name>/data/vouch
POST /projects/<name>/data/features
GET,POST /projects/<name>/data/ask-model
POST /projects/<name>/data/ask-model/stop
POST,DELETE /api/v1/projects/<name>/ask-model
POST /api/v1/projects/<name>/ask-model/preview
GET /api/v1/projects/<name>/prompts
GET,POST /projects/<name>/data/columns
GET,POST /projects/<name>/data/previews/<int:id>
POST /projects/<name>/data/items
POST /projects/<name>/data/answers
POST /projects/<name>/data/labels
POST /projects/<name>/data/truth
POST /projects/<name>/data/suggestions
POST /projects/<name>/data/suggestions/remove
GET /projects/<name>/decide
POST /projects/<name>/decide/classifier
POST /projects/<name>/decide/kernel
POST /projects/<name>/decide/plan
GET /projects/<name>/decide/predictions/<int:job>
GET /projects/<name>/decide/progress
GET /projects/<name>/import
GET,POST /projects/<name>/items
GET /projects/<name>/items/<int:row>
GET,POST /projects/<name>/items/inferred
GET,POST /projects/<name>/quality
GET /projects/<name>/quality/set-aside
GET /projects/<name>/review
GET,POST /projects/<name>/settings
POST /projects/<name>/settings/delete
POST /projects/<name>/settings/invitations
POST /projects/<name>/settings/invitations/<int:token_id>/withdraw
POST /projects/<name>/settings/members
POST /projects/<name>/settings/status
GET,POST /projects/<name>/webhooks
POST /projects/<name>/webhooks/<int:id>/remove
POST /projects/<name>/webhooks/<int:id>/test
POST /projects/<name>/webhooks/deliveries/<int:id>/resend
GET,POST /api/v1/projects/<name>/webhooks
DELETE /api/v1/projects/<name>/webhooks/<int:id>
POST /api/v1/projects/<name>/webhooks/<int:id>/test
GET /api/v1/projects/<name>/deliveries
POST /api/v1/projects/<name>/deliveries/<int:id>/resend
POST /projects/<name>/versions
POST /api/v1/projects/<name>/versions
"""
